import { Transform } from 'node:stream';
import { scrubber } from '../support/scrub';

const FINAL = 0x80;
const MASKED = 0x80;
const MASK_BYTES = 4;

/** The size of the WebSocket frame that `bytes` start. Undefined until they hold its length. */
function frameSize(bytes: Buffer): number | undefined {
  const second = bytes[1];
  if (second === undefined) return undefined;
  const short = second & ~MASKED;
  const end = short === 127 ? 10 : short === 126 ? 4 : 2;
  if (bytes.length < end) return undefined;
  const length = end === 2 ? short : bytes.subarray(2, end).reduce((sum, byte) => sum * 256 + byte, 0);
  return end + (second & MASKED ? MASK_BYTES : 0) + length;
}

/** Scrubs a WebSocket's bytes, and holds none back past the end of a message. Lengths must stay the same. */
export function scrubFrames(replacements: Map<string, string>): Transform {
  const scrubChunk = scrubber(replacements);
  let unread: Buffer = Buffer.alloc(0);
  let bytesLeftInFrame = 0;
  let isFinal = false;
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      const output: Buffer[] = [];
      unread = Buffer.concat([unread, chunk]);
      while (unread.length > 0) {
        if (bytesLeftInFrame === 0) {
          bytesLeftInFrame = frameSize(unread) ?? 0;
          if (bytesLeftInFrame === 0) break;
          isFinal = (unread.readUInt8(0) & FINAL) !== 0;
        }
        const part = unread.subarray(0, bytesLeftInFrame);
        unread = unread.subarray(part.length);
        bytesLeftInFrame -= part.length;
        output.push(scrubChunk(part, bytesLeftInFrame === 0 && isFinal));
      }
      done(null, Buffer.concat(output));
    },
    flush: (done) => done(null, scrubChunk(unread, true)),
  });
}
