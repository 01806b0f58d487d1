export { twin } from './harness/twin';
export { changes, edit, prints, run, sends, write } from './harness/workflow';
