import { Refusal } from '../../support/errors';
import type { Adapter } from '../adapter';

export const gemini: Adapter = {
  answer: () => Promise.reject(new Refusal('this agent has no adapter yet')),
  failure: (_event, reason) => {
    throw new Refusal(reason);
  },
};
