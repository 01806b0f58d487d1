import { join } from 'node:path';

export const AGENT = 'cursor';

export const cursorFolder = (parent: string): string => join(parent, '.cursor');
