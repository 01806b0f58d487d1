import { copilot } from '../../support/agents/copilot';
import { agentSuite } from '../../support/agents/suite';

agentSuite(copilot);
