import { claudeCode } from '../../support/agents/claude-code';
import { draftSuite } from '../../support/agents/draft-suite';

draftSuite(claudeCode);
