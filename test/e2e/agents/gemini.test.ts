import { gemini } from '../../support/agents/gemini';
import { agentSuite } from '../../support/agents/suite';

agentSuite(gemini);
