import { render } from 'preact';
import { App } from './page/app';

const root = document.getElementById('trace');
if (root) render(<App />, root);
