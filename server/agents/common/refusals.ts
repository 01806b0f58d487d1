import type { Call } from '../../gate';
import type { Tool } from './tool-call';
import type { Action } from '../../protocol/decision';

/**
 * Records and denies a call for a reason that is the adapter's, whatever the policy says of the tool. `aim` is what
 * the call was aimed at, for the trace. Without one, the tool itself is named.
 */
export async function denyCall(
  call: Call,
  reason: string,
  aim?: { action: Action; target: string },
): Promise<{ stop: string }> {
  const { tool, cwd, args } = call.request;
  const target = `${call.session.state.identity.agent}/${tool}`;
  const verdict = call.judge().access({ action: 'tool', target, args, cwd });
  await call.attempt({ ...verdict, ...aim, effect: 'deny', rule: null, source: null, reason });
  return { stop: (await call.deny(reason)).reason };
}

/**
 * Declares a tool that is always denied, because the code that it runs cannot be put in the sandbox. `shell`
 * names the tool to use instead.
 */
export function unconfinedTool(shell: string): Tool {
  return {
    use: ({ call }) => denyCall(call, `this tool would run code outside the sandbox. Use ${shell} instead.`),
  };
}

/** Declares a tool that is always denied, since Airlock cannot tell what it would do. `advice` says why, and what to use. */
export function refusedTool(advice: string): Tool {
  return { use: ({ call }) => denyCall(call, advice) };
}
