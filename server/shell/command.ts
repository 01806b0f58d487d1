/** One word of a command, after quote removal. */
export interface Word {
  /** Expansions stand as they were written. */
  text: string;
  /** False where the shell would expand it into something else. */
  known: boolean;
  /** Set where only wildcards keep it from being known. */
  glob?: boolean;
}

export interface SimpleCommand {
  /** The program and its arguments. Empty for text that cannot be understood. */
  words: Word[];
  /** Set where a variable or an option may make it run something else than its words say. */
  altered: boolean;
}

export function literal(text: string): Word {
  return { text, known: true };
}

export function baseName(program: string): string {
  return program.slice(program.lastIndexOf('/') + 1);
}
