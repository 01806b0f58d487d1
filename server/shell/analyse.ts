// Lists what a Bash text could do, without running it. `bash.ts` walks the text and reports each simple command. This
// looks inside wrappers such as `env` and `sh -c`, follows `cd`, and notes the files that known programs name.
import { altersGit, altersPrograms, settingIn } from './alterations';
import { type Listener, type Setting, walkBash } from './bash';
import { type Analysis, programName, enter, type FileUse, type Place, type Word } from './command';
import { fileOperands, gitRenames, gitWorktrees } from './operands';
import { isListed } from './tools';
import { unwrap } from './wrappers';
import type { Shell } from '../protocol/run';
import { asPath, meaningOf } from './cmdlets';
import { walkPowerShell } from './powershell';

const MAX_LENGTH = 1024 * 1024;
const MAX_WORDS = 50_000;
const MAX_COMMANDS = 2000;
const MAX_WRAPPERS = 16;

/** These builtins set the variables that their arguments name. */
const DECLARING = 'export declare typeset local readonly read mapfile readarray unset getopts let';
const STREAMS = /^\/dev\/(null|zero|stdin|stdout|stderr|tty|u?random|fd\/\d+)$/;

class PastLimit extends Error {}

/**
 * Every command that a Bash text could run and every file that it names, or the limit that it is past. Of PowerShell
 * text, only those that its words show.
 */
export function analyse(text: string, shell: Shell = 'bash'): Analysis | { limit: string } {
  const analyser = new Analyser();
  try {
    if (shell === 'bash') analyser.read(text);
    else {
      analyser.readPowerShell(text);
      analyser.unknownCommand();
    }
  } catch (error) {
    if (error instanceof PastLimit) return { limit: error.message };
    if (error instanceof RangeError) return { limit: 'is nested too deeply' };
    throw error;
  }
  return analyser.finish();
}

class Analyser implements Listener {
  place: Place = { steps: [], sure: true };

  private readonly found: Analysis = {
    commands: [],
    files: [],
    renames: [],
    worktrees: [],
    assigned: [],
    evaluatesText: false,
  };
  /** This is set once a variable that changes what runs is assigned. A loop can carry that to an earlier command. */
  private altersAll = false;
  /** Whether a wrapper around the present command altered it. */
  private altered = false;
  private depth = 0;
  private length = 0;
  private words = 0;

  private checkText(text: string): void {
    this.length += text.length;
    if (this.length > MAX_LENGTH) throw new PastLimit('is longer than 1 MiB');
    // Bash drops a NUL from a script, and a program's argument ends at one.
    if (text.includes('\0')) throw new PastLimit('holds a NUL character');
  }

  read(text: string): void {
    this.checkText(text);
    walkBash(text, this);
  }

  /** What is found here counts only for the rules that ask about it or deny it. */
  readPowerShell(text: string): void {
    this.checkText(text);
    const first = this.found.commands.length;
    const write = (word: Word): void => this.redirect('write', word);
    walkPowerShell(text, {
      redirect: (target) => write(asPath(target)),
      command: (words) => {
        const { commands, writes, script } = meaningOf(words);
        for (const command of commands) this.command(command, []);
        writes.forEach(write);
        if (script) this.readPowerShell(script.text);
      },
    });
    for (const command of this.found.commands.slice(first))
      Object.assign(command, { altered: true, needsNoRule: true });
  }

  finish(): Analysis {
    if (this.altersAll) for (const command of this.found.commands) command.altered = true;
    return this.found;
  }

  command(words: Word[], settings: Setting[]): void {
    const [program, ...args] = words;
    if (!program) return;
    this.countWords(words.length);
    if (this.found.commands.length >= MAX_COMMANDS)
      throw new PastLimit(`holds more than ${MAX_COMMANDS} commands`);

    const altered =
      this.altered ||
      settings.some(altersPrograms) ||
      (programName(program.text) === 'git' && altersGit(args));
    const inner = unwrap(words);
    for (const { name } of [...settings, ...(inner?.settings ?? [])]) this.found.assigned.push(name);
    const needsNoRule = inner?.needsNoRule ?? (program.known && isListed('cd true :', program.text));
    this.found.commands.push({ words, altered, needsNoRule });
    if (!inner) return this.noteEffects(program, args);

    if (++this.depth > MAX_WRAPPERS) throw new PastLimit('is nested too deeply');
    const outer = { place: this.place, altered: this.altered };
    this.altered = altered || inner.settings.some(altersPrograms);
    // `BASH_ENV=x sh -c ''` runs something even with no command inside.
    if (this.altered && inner.script) this.unknownCommand();
    if (inner.folder) this.place = enter(this.place, inner.folder);
    for (const command of inner.commands) this.command(command, []);
    if (inner.script) {
      // The literal part of the script is judged, although an expansion could add anything to it.
      if (!inner.script.known) this.unknownCommand();
      this.read(inner.script.text);
    }
    if (inner.windowsScript) this.readPowerShell(inner.windowsScript.text);
    if (!inner.sameShell) this.place = outer.place;
    this.altered = outer.altered;
    this.depth--;
  }

  assignment(setting: Setting): void {
    this.found.assigned.push(setting.name);
    this.altersAll ||= altersPrograms(setting);
  }

  redirect(action: 'read' | 'write', word: Word): void {
    this.countWords(1);
    this.addFiles([{ action, word, place: this.place }]);
  }

  evaluation(): void {
    this.found.evaluatesText = true;
  }

  unknownCommand(): void {
    this.found.commands.push({ words: [], altered: false });
  }

  private countWords(more: number): void {
    this.words += more;
    if (this.words > MAX_WORDS) throw new PastLimit(`has more than ${MAX_WORDS} words`);
  }

  private noteEffects(program: Word, args: Word[]): void {
    const words = [program, ...args];
    this.addFiles(fileOperands(words, this.place));
    for (const source of gitRenames(words, this.place)) this.found.renames.push(source);
    this.found.worktrees.push(...gitWorktrees(words, this.place));

    if (isListed('cd pushd', program.text)) {
      const home: Word = { text: '~', known: program.text === 'cd', tilde: true };
      this.place = enter(this.place, args.find(({ text }) => !/^-./.test(text)) ?? home);
    } else if (program.text === 'popd') {
      this.place = { steps: null, sure: false };
    } else if (isListed(DECLARING, program.text) || (program.text === 'printf' && args[0]?.text === '-v')) {
      for (const arg of args) {
        this.assignment(settingIn(arg));
        this.altersAll ||= !arg.known && !/^\w+\+?=/.test(arg.text) && program.text !== 'printf';
      }
    }
  }

  private addFiles(uses: FileUse[]): void {
    for (const use of uses) if (!STREAMS.test(use.word.text)) this.found.files.push(use);
  }
}
