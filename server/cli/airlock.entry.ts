#!/usr/bin/env node
import { createRequire } from 'node:module';

createRequire(__filename)('./cli.js');
