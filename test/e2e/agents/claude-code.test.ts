import { claudeCode } from '../../support/agents/claude-code';
import { agentSuite } from '../../support/agents/suite';

agentSuite(claudeCode);
