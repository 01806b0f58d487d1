import { gemini } from '../../support/agents/gemini';
import { draftSuite } from '../../support/agents/draft-suite';

draftSuite(gemini);
