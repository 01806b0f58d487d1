// Git's framing: four hexadecimal digits that give a packet's length, and then its content.
import type { Readable } from 'node:stream';
import { Refusal } from '../../support/errors';

export const FLUSH = Buffer.from('0000');
const HEADER_BYTES = 4;
/** This holds the refs of the largest repositories. */
const MAX_SECTION_BYTES = 256 * 1024 * 1024;

export function packet(content: string | Buffer): Buffer {
  const bytes = Buffer.from(content);
  const length = (bytes.length + HEADER_BYTES).toString(16).padStart(HEADER_BYTES, '0');
  return Buffer.concat([Buffer.from(length), bytes]);
}

/** Lines as packets, with the flush that ends them. */
export const section = (lines: string[]): Buffer =>
  Buffer.concat([...lines.map((line) => packet(`${line}\n`)), FLUSH]);

/** Reads a stream that changes between lines, packets and plain bytes. Each read gives null once it has ended. */
export class PacketReader {
  private held: Buffer = Buffer.alloc(0);
  private readonly chunks: AsyncIterator<Buffer, undefined>;

  constructor(stream: Readable) {
    this.chunks = stream.iterator({ destroyOnReturn: false }) as AsyncIterator<Buffer, undefined>;
  }

  async line(): Promise<string | null> {
    while (!this.held.includes('\n')) if (!(await this.fill())) return null;
    return this.take(this.held.indexOf('\n') + 1)
      .toString()
      .slice(0, -1);
  }

  /** One packet, with its length. */
  async packet(): Promise<Buffer | null> {
    while (this.held.length < HEADER_BYTES) if (!(await this.fill())) return null;
    const header = this.held.toString('latin1', 0, HEADER_BYTES);
    if (!/^[\da-f]{4}$/.test(header)) throw new Refusal("the other end does not speak git's protocol");
    const length = Math.max(HEADER_BYTES, parseInt(header, 16));
    while (this.held.length < length) if (!(await this.fill())) return null;
    return this.take(length);
  }

  /** The lines up to the next flush. */
  async section(): Promise<string[] | null> {
    const lines: string[] = [];
    for (let size = 0, next; (next = await this.packet());) {
      if (next.equals(FLUSH)) return lines;
      if ((size += next.length) > MAX_SECTION_BYTES) throw new Refusal('git sent too many refs');
      const line = next.toString('utf8', HEADER_BYTES).replace(/\n$/, '');
      if (line.startsWith('ERR ')) throw new Refusal(`the remote says: ${line.slice(4)}`);
      lines.push(line);
    }
    return null;
  }

  /** All that has not been read yet. */
  async *rest(): AsyncGenerator<Buffer> {
    while (this.held.length > 0 || (await this.fill())) yield this.take(this.held.length);
  }

  private take(length: number): Buffer {
    const taken = this.held.subarray(0, length);
    this.held = this.held.subarray(length);
    return taken;
  }

  private async fill(): Promise<boolean> {
    // Only a line that never ends can be this long.
    if (this.held.length > 1024 * 1024) throw new Refusal('git sent a line that is too long');
    const { value } = await this.chunks.next().catch(() => ({ value: undefined }));
    if (value) this.held = this.held.length > 0 ? Buffer.concat([this.held, value]) : value;
    return value !== undefined;
  }
}
