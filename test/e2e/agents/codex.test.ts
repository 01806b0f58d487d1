import { codex } from '../../support/agents/codex';
import { agentSuite } from '../../support/agents/suite';

agentSuite(codex);
