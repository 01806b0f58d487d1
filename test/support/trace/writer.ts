// A program that appends calls until it has made as many as it was told, printing each acknowledgement.
import { rmSync } from 'node:fs';
import { findTraces } from '../../../server/trace/find';
import { TraceStore } from '../../../server/trace/trace-store';
import { verifyTrace } from '../../../server/trace/verify';
import { events, traceSettings } from './events';

const [state, amount, ballast] = process.argv.slice(2);
const store = new TraceStore(state, () => traceSettings());

async function main() {
  for (let index = 0; index < Number(amount); index++) {
    const id = `call-${process.pid}-${index}`;
    try {
      await store.append(
        '/work/shop',
        's1',
        ...events.allowed(id, 'read', 'a', { args: { text: 'x '.repeat(3000) } }),
      );
      console.log(id);
    } catch (error) {
      console.log(error.code);
      rmSync(ballast);
    }
  }
  console.log(JSON.stringify(verifyTrace(findTraces(state, '/work/shop', {})[0])));
}

void main();
