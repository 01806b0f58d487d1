import { draftSuite } from '../../support/agents/draft-suite';
import { opencode } from '../../support/agents/opencode';

draftSuite(opencode);
