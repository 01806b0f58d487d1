import { keepHeapSmall } from '../support/heap';

keepHeapSmall();
