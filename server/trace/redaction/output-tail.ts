import { MARGIN, type Redactor } from './redact';

const TRACED_BYTES = 16 * 1024;

/** What `grep` or `jq` put between a name and its value on a terminal, where no pattern would expect it. */
// oxlint-disable-next-line no-control-regex -- Each of these starts with the escape character.
const COLOURS = /\u001b(?:\[[\d;:]*[mK]|\(B)/g;

export const withoutColours = (text: string): string => text.replace(COLOURS, '');

/**
 * Collects the end of a command's output. It collects more than is traced, so that a secret which the cut divides is
 * still found.
 */
export class OutputTail {
  private bytes: Buffer = Buffer.alloc(0);

  add(chunk: Buffer): void {
    this.bytes = Buffer.concat([this.bytes, chunk]).subarray(-TRACED_BYTES - MARGIN);
  }

  get text(): string {
    return withoutColours(this.bytes.toString());
  }

  /** Output that needs no cut is left for the trace to redact. */
  async traced(redactor: () => Redactor): Promise<string> {
    const from = withoutColours(this.bytes.subarray(0, -TRACED_BYTES).toString()).length;
    return from === 0 ? this.text : redactor().tail(this.text, from);
  }
}
