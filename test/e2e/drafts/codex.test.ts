import { codex } from '../../support/agents/codex';
import { draftSuite } from '../../support/agents/draft-suite';

draftSuite(codex);
