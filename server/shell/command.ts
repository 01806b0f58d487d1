/** One word of a command, after quote removal. */
export interface Word {
  /** An expansion appears here as it was written. */
  text: string;
  /** This is false where the shell would expand it into something else. */
  known: boolean;
  /** This is set where only wildcards keep it from being known. */
  glob?: boolean;
  /** This is set where it stays one word, whatever it expands to. */
  whole?: boolean;
  /** This is set where its leading `~` stands for the home folder. */
  tilde?: boolean;
}

export interface SimpleCommand {
  /** The program and its arguments. Empty for text that cannot be understood. */
  words: Word[];
  /** This is set where a variable or an option may make it run something else than its words say. */
  altered: boolean;
  /** This is set where it does nothing by itself, as `cd`, or `env` before another command. */
  needsNoRule?: boolean;
}

/** Where a command runs. */
export interface Place {
  /** The `cd` operands that lead there from where the text starts, or null where one is not known. */
  steps: string[] | null;
  /** This is false where one of them may not have been carried out. */
  sure: boolean;
}

/** A file that a command names. */
export interface FileUse {
  action: 'read' | 'write' | 'delete';
  word: Word;
  place: Place;
  /** This is set where a sandbox shows the effect better than the text does, as for the operands of `rm`. */
  unconfinedOnly?: boolean;
}

export interface Analysis {
  commands: SimpleCommand[];
  files: FileUse[];
  /** The sources of each `git mv`. */
  renames: FileUse[];
  /** The folder of each `git worktree add`. */
  worktrees: FileUse[];
  /** The names of the variables that it sets. */
  assigned: string[];
  /** Whether Bash may evaluate a variable's text, as arithmetic does, which can run a command hidden there. */
  evaluatesText: boolean;
}

export function literal(text: string): Word {
  return { text, known: true };
}

export function baseName(program: string): string {
  return program.slice(program.lastIndexOf('/') + 1);
}

/**
 * The name by which a program is known, whatever its folder. Windows and macOS ignore a name's case, Windows adds its
 * ending by itself, and WSL runs `git.exe` too.
 */
export function programName(program: string): string {
  const name = program.slice(Math.max(program.lastIndexOf('/'), program.lastIndexOf('\\')) + 1);
  return name.toLowerCase().replace(/(?<=.)\.(exe|com|cmd|bat|ps1)$/, '');
}

/** Returns the path that a word names, with `~` for the home folder. Null where that cannot be known. */
export function pathOf({ text, known, tilde }: Word): string | null {
  if (known) return text.startsWith('~') && !tilde ? `./${text}` : text;
  const home = /^\$(?:HOME|\{HOME\})(\/[\w ./@+-]*)?$/.exec(text);
  return home && `~${home[1] ?? ''}`;
}

/** Returns the place after a `cd` to this word. */
export function enter(place: Place, word: Word): Place {
  const path = word.text === '-' ? null : pathOf(word);
  if (path !== null && /^[~/]/.test(path)) return { steps: [path], sure: true };
  return { ...place, steps: path === null ? null : place.steps && [...place.steps, path] };
}
