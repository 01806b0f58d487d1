// Airlock's plug-in for OpenCode. OpenCode calls a conversation a session, and gives each subagent one of its own.
/* global HOOK */
import { Calls, tell, textOf } from '../common/plug-in/client.inline.mjs';

const EDITING_TOOLS = ['edit', 'write', 'apply_patch'];
const IS_HEADLESS = process.argv.slice(2).includes('run');

// OpenCode starts a plug-in again whenever it reloads a project, so what must last is kept out here.
const sessions = new Map();
/** Every turn whose review waits, or has been sent back and is being worked on. */
const unsettled = new Set();
let waiting = new AbortController();

async function findSession(client, id) {
  if (sessions.has(id)) return sessions.get(id);
  const { data } = await client.session.get({ path: { id }, throwOnError: true });
  const parent = data.parentID && (await findSession(client, data.parentID));
  const found = {
    conversation: parent ? parent.conversation : id,
    isSubagent: Boolean(parent),
    agent: data.agent,
    turn: new AbortController(),
    /** Resolves once the latest edit is over. `edits` has the way to end each, by its call. */
    editing: undefined,
    edits: new Map(),
  };
  return sessions.get(id) ?? sessions.set(id, found).get(id);
}

/** OpenCode runs the calls of one message at once, but an edit must be judged against what the one before it leaves. */
async function awaitEarlierEdits(session, callID) {
  const { editing } = session;
  const over = new Promise((resolve) => session.edits.set(callID, resolve));
  session.editing = Promise.all([editing, over]).then(() => {});
  await editing;
}

function endEdit(session, callID) {
  session?.edits.get(callID)?.();
  session?.edits.delete(callID);
}

/** Airlock leads a file tool's /tmp to the session's own folder, about which OpenCode would ask. */
function allowTemporaryFolders(config) {
  const { external_directory: given = {}, '*': all } = (config.permission ??= {});
  const rules = typeof given === 'string' ? { '*': given } : given;
  if (all === undefined || 'external_directory' in config.permission)
    config.permission.external_directory = { ...rules, [HOOK.temporary]: 'allow' };
}

function show(client, message) {
  if (IS_HEADLESS) console.error(message);
  else void client.tui.showToast({ body: { message, variant: 'warning' } });
}

function toolHooks({ client, directory, worktree }) {
  const calls = new Calls();
  let config = {};
  function endTurn(id, reason) {
    show(client, reason);
    void client.session.abort({ path: { id: sessions.get(id).conversation } });
  }

  async function factsFor(tool, { agent }) {
    const servers = tool.includes('_') ? (await client.mcp.status({ throwOnError: true })).data : {};
    return {
      worktree,
      shell: config.shell ?? process.env.SHELL,
      servers: Object.keys(servers),
      hasFormatters: Boolean(config.formatter),
      commandRules: [config.permission?.bash, config.agent?.[agent]?.permission?.bash].filter(Boolean),
    };
  }

  /** A task may go on in any session that it names. In the user's own, a subagent would pass for the main agent. */
  async function canResume(id, { conversation }) {
    const named = await findSession(client, id).catch(() => undefined);
    return named?.isSubagent && named.conversation === conversation;
  }

  async function report(sessionID, callID, outcome) {
    const reply = await calls.report(`${sessionID} ${callID}`, outcome);
    endEdit(sessions.get(sessionID), callID);
    if (reply.endsTurn) endTurn(sessionID, reply.result);
    return reply;
  }

  return {
    config(given) {
      config = given;
      allowTemporaryFolders(config);
    },

    async 'tool.execute.before'({ tool, sessionID, callID }, { args: input }) {
      const session = await findSession(client, sessionID);
      const { conversation, isSubagent, agent = 'subagent', turn } = session;
      if (tool === 'task' && input.task_id && !(await canResume(input.task_id, session)))
        delete input.task_id;
      if (EDITING_TOOLS.includes(tool)) await awaitEarlierEdits(session, callID);
      const subagent = isSubagent ? { id: sessionID, kind: agent } : undefined;
      const call = {
        conversation,
        cwd: directory,
        tool,
        input,
        subagent,
        facts: await factsFor(tool, session),
      };
      const { stop, endsTurn } = await calls.admit(`${sessionID} ${callID}`, call, turn.signal);
      if (stop === undefined) return;
      endEdit(session, callID);
      if (endsTurn) endTurn(sessionID, stop);
      throw new Error(stop);
    },

    async 'tool.execute.after'({ tool, sessionID, callID, args }, output) {
      const { result, note, asked } = await report(sessionID, callID, { result: output?.output ?? '' });
      // An MCP server's result has parts in place of one text.
      if (note && Array.isArray(output?.content)) output.content.push({ type: 'text', text: note });
      if (typeof output?.output !== 'string') return;
      output.output = [result ?? output.output, note].filter(Boolean).join('\n\n');
      if (tool === 'skill') calls.mayRead(output.metadata?.dir);
      if (asked && JSON.stringify(asked) !== JSON.stringify(args))
        output.metadata = { ...output.metadata, askedOfAirlock: asked };
    },

    // OpenCode stores a call as it ran. The model would see the wrapper as its own words, and copy it.
    'experimental.chat.messages.transform'(_input, { messages }) {
      for (const { state } of messages.flatMap(({ parts }) => parts)) {
        calls.mayRead(state?.metadata?.outputPath);
        if (state?.metadata?.askedOfAirlock) state.input = state.metadata.askedOfAirlock;
      }
    },

    // A tool that fails gets no `tool.execute.after`.
    onPart: ({ type, sessionID, callID, state }) => {
      if (type === 'tool' && state.status === 'error') void report(sessionID, callID, { error: state.error });
    },
  };
}

/** OpenCode waits for no plug-in as a turn ends. So the turn's review waits beside it, and an answer comes as a new prompt. */
function turnHooks({ client, directory: cwd }) {
  const conversations = new Set();

  async function awaitReview(id, session, signal) {
    const { data: [last] = [] } = await client.session.messages({ path: { id }, query: { limit: 1 } });
    if (last?.info.role !== 'assistant' || last.info.error) return;
    const ended = { conversation: id, cwd, text: textOf(last.parts) };
    const { goOn, systemMessage } = await tell('turn-end', ended, signal);
    if (signal.aborted) return;
    if (systemMessage) show(client, systemMessage);
    if (!goOn) return;
    const { agent, providerID, modelID, variant } = last.info;
    const parts = [{ type: 'text', text: (session.sentBack = goOn) }];
    const body = { agent, model: { providerID, modelID }, variant, parts };
    const { data } = await client.session.prompt({ path: { id }, body });
    // `opencode run` has stopped printing by now.
    if (IS_HEADLESS && data) console.error(textOf(data.parts));
  }

  return {
    async 'chat.message'({ sessionID }, { message, parts }) {
      const session = await findSession(client, sessionID);
      Object.assign(session, { agent: message.agent, isAtWork: true });
      const typed = parts.filter(({ synthetic }) => !synthetic);
      const text = textOf(typed);
      if (session.isSubagent || typed.length === 0 || text === session.sentBack) return;
      waiting.abort();
      waiting = new AbortController();
      conversations.add(sessionID);
      const { introduction, note } = await tell('prompt', { conversation: sessionID, cwd, text });
      session.introduction = introduction;
      if (!note) return;
      // OpenCode orders a message's parts by their ids.
      const id = `${parts.at(-1).id}airlock`;
      parts.push({ id, sessionID, messageID: message.id, type: 'text', text: note, synthetic: true });
    },

    'experimental.chat.system.transform'({ sessionID }, { system }) {
      const introduction = sessions.get(sessions.get(sessionID)?.conversation)?.introduction;
      // Some models take only one system message.
      if (introduction) system.push([system.pop(), introduction].filter(Boolean).join('\n\n'));
    },

    onIdle: (id) => {
      const session = sessions.get(id);
      if (!session) return;
      // After Esc, this withdraws the review of a call that still waits.
      session.turn.abort();
      session.turn = new AbortController();
      for (const callID of session.edits.keys()) endEdit(session, callID);
      if (session.isSubagent || !session.isAtWork) return;
      session.isAtWork = false;
      const turn = awaitReview(id, session, waiting.signal)
        .catch((error) => show(client, `Airlock: ${error.message}`))
        .finally(() => unsettled.delete(turn));
      unsettled.add(turn);
    },

    async dispose() {
      // `opencode run` exits as soon as its turn ends, and this is the only place to hold it.
      while (IS_HEADLESS && unsettled.size > 0) await Promise.all(unsettled);
      await Promise.all([...conversations].map((conversation) => tell('end', { conversation, cwd })));
    },
  };
}

export default function airlock(project) {
  const { onPart, onIdle, ...hooks } = { ...toolHooks(project), ...turnHooks(project) };
  return {
    ...hooks,
    event({ event: { type, properties } }) {
      if (type === 'message.part.updated') onPart(properties.part);
      else if (type === 'session.idle') onIdle(properties.sessionID);
    },
  };
}
