const TAIL_BYTES = 4096;

const ADVICE: { symptom: RegExp; stagedOnly: boolean; note: string }[] = [
  {
    symptom: /Invalid cross-device link|\bEXDEV\b/,
    stagedOnly: true,
    note: 'A folder that existed before the command cannot be renamed directly in the sandbox. Use `mv`, which copies it.',
  },
  {
    symptom: /Value too large for defined data type|\bEOVERFLOW\b/,
    stagedOnly: true,
    note: "A file or folder with another owner or group than the user's own cannot be changed in the sandbox. The user can fix that with `chown -R $(id -u):$(id -g)`.",
  },
  {
    symptom: /Read-only file system|\bEROFS\b/,
    stagedOnly: false,
    note: 'The policy allows no writes there, so that place is read-only in the sandbox. Use the workspace, or /tmp for scratch files.',
  },
];

/** Explains failures that the sandbox causes, from the end of a command's output. It never decides anything. */
export class FailureAdvice {
  private tail = '';

  read(bytes: Buffer): void {
    this.tail = (this.tail + bytes.subarray(-TAIL_BYTES).toString('latin1')).slice(-TAIL_BYTES);
  }

  get mentionsTakenPort(): boolean {
    return /EADDRINUSE|address already in use/i.test(this.tail);
  }

  notes(staged: boolean): string[] {
    return ADVICE.filter(({ symptom, stagedOnly }) => (staged || !stagedOnly) && symptom.test(this.tail)).map(
      ({ note }) => note,
    );
  }
}
