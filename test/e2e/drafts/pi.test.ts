import { draftSuite } from '../../support/agents/draft-suite';
import { pi } from '../../support/agents/pi';

draftSuite(pi);
