export const POLICY = '5e1f'.repeat(16);

/** Events as the gate would make them. */
export const events = {
  session: (session, workspace, more = {}) => ({
    type: 'session',
    session,
    workspace,
    user: 'dev',
    agent: 'claude-code',
    task: null,
    conversation: 'conversation-1',
    sandbox: 'sandbox-1',
    parent: null,
    ...more,
  }),
  call: (call, action, target, more = {}) => ({
    type: 'call',
    call,
    agent: 'claude-code',
    subagent: null,
    prompt: null,
    level: 'staged',
    tool: { read: 'Read', write: 'Edit', run: 'Bash', net: 'WebFetch' }[action] ?? action,
    action,
    target,
    args: { target },
    policy: POLICY,
    effect: 'allow',
    rule: null,
    source: null,
    reason: `${action} is allowed by default`,
    risk: 'low',
    ...more,
  }),
  outcome: (call, outcome = 'executed', more = {}) => ({ type: 'outcome', call, outcome, ...more }),
  access: (action, target, more = {}) => ({
    action,
    target,
    effect: 'allow',
    outcome: 'executed',
    rule: null,
    source: null,
    ...more,
  }),
  connection: (host, more = {}) =>
    events.access('net', `${host}:443`, {
      connection: {
        host,
        port: 443,
        address: '203.0.113.7',
        method: null,
        status: null,
        sent: 517,
        received: 48_211,
      },
      ...more,
    }),
  accesses: (call, accesses, diffs?) => ({ type: 'accesses', call, accesses, diffs }),
  review: (call) => ({ type: 'review', call, review: `review-${call}` }),
  answer: (call, answer, more = {}) => ({
    type: 'answer',
    call,
    review: `review-${call}`,
    answer,
    approver: answer === 'expired' ? null : 'dev',
    reason: null,
    ...more,
  }),
  allowed: (call, action, target, more = {}) => [
    events.call(call, action, target, more),
    events.outcome(call),
  ],
  denied: (call, action, target, more = {}) => [
    events.call(call, action, target, { effect: 'deny', rule: 'no', reason: 'It is not allowed.', ...more }),
    events.outcome(call, 'denied'),
  ],
};

export const traceSettings = (more = {}) => ({
  redact: [],
  keep: 90 * 86_400_000,
  size: 2 ** 31,
  otlp: null,
  secrets: [],
  ...more,
});
