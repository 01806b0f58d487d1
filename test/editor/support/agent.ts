import { sendHook } from '../../support/hooks';

/** Tells Airlock the prompt that a session of Claude Code is working on. */
export function startSession(world, session_id, prompt) {
  return sendHook(world, { session_id, prompt, cwd: world.workspace, hook_event_name: 'UserPromptSubmit' });
}

export const waitingReviews = (world) => world.airlockJson(['review', 'list']);
