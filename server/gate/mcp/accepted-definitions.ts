import { join } from 'node:path';
import { unruled } from '../../policy/decide';
import { plainVerdict } from '../../policy/verdict';
import { Proposal } from '../../review/proposal';
import { fileNameFor, sha256, sortedKeys } from '../../support/ids';
import { readRecord, writeRecord } from '../../support/records';
import type { Entry } from '../../workspace/change-set';
import { fileEntry } from '../../workspace/entries';
import { ask, whyNot } from '../ask';
import type { Call } from '../call';
import { tracedDiffs } from '../changes/change-report';

const FORMAT = 1;
/** The parts of a definition that a model, or a client's own prompt, goes by. */
const PINNED = ['name', 'title', 'description', 'inputSchema', 'outputSchema', 'annotations'];

export interface ToolDefinition {
  [field: string]: unknown;
  name: string;
}

interface Pin {
  name: string;
  hash: string;
  /** For the diff. */
  text: string;
}

function pinOf(tool: ToolDefinition): Pin {
  const json = JSON.stringify(Object.fromEntries(PINNED.map((field) => [field, tool[field]])), sortedKeys, 2);
  // Characters that a model reads and a person cannot see are spelled out.
  const text = `${json.replace(/\p{Cf}/gu, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`)}\n`;
  return { name: tool.name, hash: sha256(json), text };
}

/** The tool definitions that one server had when it was first used in a repository, or that a person has seen since. */
export class Pins {
  private readonly path: string;
  /** A first connection may list its tools in pages, or add some once it knows its client. */
  private readonly isFirst: boolean;
  private readonly declined = new Set<string>();
  private readonly asking = new Set<string>();

  constructor(
    state: string,
    repository: string,
    private readonly server: string,
  ) {
    this.path = join(state, 'mcp-pins', `${fileNameFor(`${repository}\n${server}`)}.json`);
    this.isFirst = this.read().size === 0;
  }

  /** Those of a server's tools that must be withheld. */
  changed(tools: ToolDefinition[]): ToolDefinition[] {
    const pins = this.read();
    const fresh = this.isFirst ? tools.filter(({ name }) => !pins.has(name)) : [];
    const known = fresh.length > 0 ? this.store(fresh.map(pinOf)) : pins;
    return tools.filter((tool) => known.get(tool.name)?.hash !== pinOf(tool).hash);
  }

  /** Shows a person how these changed, unless that is under way or was declined. Says whether they were accepted. */
  async review(tools: ToolDefinition[], begin: () => Promise<Call>): Promise<boolean> {
    const proposed = [...new Map(tools.map((tool) => [tool.name, pinOf(tool)])).values()].filter(
      ({ hash }) => !this.declined.has(hash) && !this.asking.has(hash),
    );
    if (proposed.length === 0) return false;
    for (const { hash } of proposed) this.asking.add(hash);
    try {
      return await this.ask(await begin(), proposed);
    } finally {
      for (const { hash } of proposed) this.asking.delete(hash);
    }
  }

  private async ask(call: Call, proposed: Pin[]): Promise<boolean> {
    const pins = this.read();
    const entry = (pin?: Pin): Entry | null => (pin ? fileEntry(Buffer.from(pin.text), 0o644) : null);
    // These stand for no files. They give the definitions a diff wherever reviews are shown.
    const changes = proposed.map((pin) => ({
      path: join(
        call.root,
        `MCP server ${encodeURIComponent(this.server)}`,
        `${encodeURIComponent(pin.name)}.json`,
      ),
      before: entry(pins.get(pin.name)),
      after: entry(pin),
    }));
    const target = proposed.map(({ name }) => `${this.server}/${name}`).join(', ');
    const reason = 'These tools are new or have changed. Agents read a definition as instructions.';
    const verdict = { ...plainVerdict('tool', target, unruled('ask', reason)), risk: 'critical' } as const;
    const diffs = await tracedDiffs(call.root, changes, []);
    await call.attempt(verdict, { type: 'accesses', call: call.id, accesses: [], diffs });
    const answer = await ask(call, {
      action: 'tool',
      target,
      decision: verdict,
      scopes: [null],
      proposal: new Proposal(call.root, changes, { whole: true, landed: true }),
      undo: 'Approve lets agents see these definitions. It writes no file, and allows no call.',
      judge: () => verdict,
      carryOut: () => void this.store(proposed),
    });
    if ('choice' in answer) {
      await call.record(call.outcome('executed'));
      return true;
    }
    if (answer.byPerson) for (const { hash } of proposed) this.declined.add(hash);
    await call.deny(whyNot(answer));
    return false;
  }

  private read(): Map<string, Pin> {
    const tools = readRecord<{ tools: Pin[] }>(this.path, FORMAT)?.tools ?? [];
    return new Map(tools.map((pin) => [pin.name, pin]));
  }

  private store(added: Pin[]): Map<string, Pin> {
    const pins = this.read();
    for (const pin of added) pins.set(pin.name, pin);
    writeRecord(this.path, FORMAT, { server: this.server, tools: [...pins.values()] });
    return pins;
  }
}
