import { join } from 'node:path';
import { sha256, sortedKeys } from '../../support/ids';
import type { Entry } from '../../workspace/files/change-set';
import { fileEntry } from '../../workspace/files/entries';
import { admit } from '../admit';
import type { Call } from '../call';
import { toolDefinitionsKind } from '../kinds/tool-definitions';
import { acceptedRecord, definitionsPath, type Fingerprint } from './definition-record';

/** The parts of a definition that a model, or a client's own prompt, goes by. */
const COMPARED_FIELDS = ['name', 'title', 'description', 'inputSchema', 'outputSchema', 'annotations'];

export interface ToolDefinition {
  [field: string]: unknown;
  name: string;
}

function fingerprintOf(tool: ToolDefinition): Fingerprint {
  const json = JSON.stringify(
    Object.fromEntries(COMPARED_FIELDS.map((field) => [field, tool[field]])),
    sortedKeys,
    2,
  );
  // Characters that a model reads and a person cannot see are spelled out.
  const text = `${json.replace(/\p{Cf}/gu, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`)}\n`;
  return { name: tool.name, hash: sha256(json), text };
}

/** The tool definitions that one server had when it was first used in a repository, or that a person has seen since. */
export class AcceptedDefinitions {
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
    this.path = definitionsPath(state, repository, server);
    this.isFirst = this.read().size === 0;
  }

  /** Those of a server's tools that must be withheld. */
  changed(tools: ToolDefinition[]): ToolDefinition[] {
    const accepted = this.read();
    const fresh = this.isFirst ? tools.filter(({ name }) => !accepted.has(name)) : [];
    const known = fresh.length > 0 ? this.store(fresh.map(fingerprintOf)) : accepted;
    return tools.filter((tool) => known.get(tool.name)?.hash !== fingerprintOf(tool).hash);
  }

  /** Shows a person how these changed, unless that is under way or was declined. Says whether they were accepted. */
  async review(tools: ToolDefinition[], begin: () => Promise<Call>): Promise<boolean> {
    const proposed = [...new Map(tools.map((tool) => [tool.name, fingerprintOf(tool)])).values()].filter(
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

  private async ask(call: Call, proposed: Fingerprint[]): Promise<boolean> {
    const accepted = this.read();
    const entry = (fingerprint?: Fingerprint): Entry | null =>
      fingerprint ? fileEntry(Buffer.from(fingerprint.text), 0o644) : null;
    const changes = proposed.map((fingerprint) => ({
      path: join(
        call.root,
        `MCP server ${encodeURIComponent(this.server)}`,
        `${encodeURIComponent(fingerprint.name)}.json`,
      ),
      before: entry(accepted.get(fingerprint.name)),
      after: entry(fingerprint),
    }));
    const target = proposed.map(({ name }) => `${this.server}/${name}`).join(', ');
    const ruling = await admit(call, toolDefinitionsKind, {
      target,
      changes,
      accept: () => void this.store(proposed),
    });
    if (ruling.allowed) await call.record(call.outcome('executed'));
    else if (ruling.byPerson) for (const { hash } of proposed) this.declined.add(hash);
    return ruling.allowed;
  }

  private read(): Map<string, Fingerprint> {
    const tools = acceptedRecord.read(this.path)?.tools ?? [];
    return new Map(tools.map((fingerprint) => [fingerprint.name, fingerprint]));
  }

  private store(added: Fingerprint[]): Map<string, Fingerprint> {
    const accepted = this.read();
    for (const fingerprint of added) accepted.set(fingerprint.name, fingerprint);
    acceptedRecord.write(this.path, { server: this.server, tools: [...accepted.values()] });
    return accepted;
  }
}
