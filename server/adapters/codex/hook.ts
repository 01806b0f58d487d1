import { Refusal } from '../../support/errors';
import type { Adapter } from '../adapter';

export const codex: Adapter = {
  answer: () => Promise.reject(new Refusal('this agent has no adapter yet')),
  failure: (_event, reason) => {
    throw new Refusal(reason);
  },
};
