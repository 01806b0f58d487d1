// Finds programs on Windows. Windows itself looks in the current folder first, where an agent may have put a file
// of the same name, so Airlock starts every program by its whole path.
import { lstatSync } from 'node:fs';
import { win32 } from 'node:path';

type Variables = Record<string, string | undefined>;

/** Files with these endings start without an interpreter of their own. */
const ENDINGS = ['.com', '.exe', '.bat', '.cmd'];

/** Windows takes a variable's name in any case. */
export function windowsVariable(env: Variables, name: string): string | undefined {
  return Object.entries(env).find(([key]) => key.toUpperCase() === name.toUpperCase())?.[1];
}

/** A program from the Microsoft Store is a link that `stat` cannot follow. */
function isFile(path: string): boolean {
  try {
    return !lstatSync(path).isDirectory();
  } catch {
    return false;
  }
}

function foldersOnPath(env: Variables): string[] {
  const folders = (windowsVariable(env, 'PATH') ?? '').replaceAll('"', '').split(';');
  return folders.filter((folder) => win32.isAbsolute(folder));
}

export function inSystemFolder(name: string, env: Variables = process.env): string {
  return win32.join(windowsVariable(env, 'SystemRoot') ?? 'C:\\Windows', 'System32', name);
}

/** Gives the file that a program's name stands for: from `cwd` where it names a folder, and otherwise from PATH. */
export function findWindowsProgram(name: string, env: Variables, cwd = ''): string | undefined {
  const hasEnding = ENDINGS.includes(win32.extname(name).toLowerCase());
  const names = hasEnding ? [name] : ENDINGS.map((ending) => name + ending);
  const folders = /[\\/]/.test(name) ? [cwd] : foldersOnPath(env);
  return folders.flatMap((folder) => names.map((one) => win32.resolve(folder, one))).find(isFile);
}

/** Agents take PowerShell 7 where it is installed, and otherwise the Windows PowerShell 5.1 of the system. */
export function findPowerShell(env: Variables = process.env): string | undefined {
  return (
    findWindowsProgram('pwsh.exe', env) ??
    findWindowsProgram(inSystemFolder('WindowsPowerShell\\v1.0\\powershell.exe', env), env)
  );
}

/** The `bash.exe` that Windows has on its PATH starts WSL, which has other files and other programs. */
export function findGitBash(env: Variables): string | undefined {
  const git = findWindowsProgram('git.exe', env);
  const programs = windowsVariable(env, 'ProgramFiles') ?? 'C:\\Program Files';
  // git.exe lies in `cmd`, in `bin` or in `mingw64\bin`.
  const besideGit = git ? ['..\\..', '..\\..\\..'].map((up) => win32.join(git, up, 'bin')) : [];
  const others = foldersOnPath(env).filter((folder) => !/\\(System32|WindowsApps)\\?$/i.test(folder));
  return [...besideGit, win32.join(programs, 'Git', 'bin'), ...others]
    .map((folder) => win32.join(folder, 'bash.exe'))
    .find(isFile);
}
