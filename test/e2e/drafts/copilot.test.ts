import { copilot } from '../../support/agents/copilot';
import { draftSuite } from '../../support/agents/draft-suite';

draftSuite(copilot);
