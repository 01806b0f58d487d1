import { accessSync, constants, statSync } from 'node:fs';
import { basename, delimiter, join, resolve } from 'node:path';
import { agents } from '../../agents';
import type { AgentDefinition } from '../../agents/definition';
import { Refusal } from '../../support/errors';
import { isWithin } from '../../support/paths';
import { oneLine } from '../../support/text';

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The agent that a word names, by its name or by its program's. */
export function agentCalled(word: string): AgentDefinition | undefined {
  const name = basename(word.trim()).toLowerCase();
  return agents.find((agent) => agent.name === name || agent.program === name);
}

/** Finds a program as a shell would, but passes over Airlock's own scripts of that name, which would lead back here. */
export function findProgram(word: string, state: string): string {
  const name = word.includes('/') ? word : (agentCalled(word)?.program ?? word);
  const folders = (process.env.PATH ?? '')
    .split(delimiter)
    .filter((folder) => !isWithin(state, resolve(folder)));
  const found = (name.includes('/') ? [name] : folders.map((folder) => join(folder, name))).find(isProgram);
  if (!found) throw new Refusal(`${oneLine(name)} could not be started: there is no such program`);
  return resolve(found);
}
