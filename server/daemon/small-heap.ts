import { setFlagsFromString } from 'node:v8';

// Under a stream of calls V8 would grow its young generation to some 50 MB, which makes none of them quicker.
setFlagsFromString('--semi-space-growth-factor=1');
