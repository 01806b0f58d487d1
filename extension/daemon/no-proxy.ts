// Under the name by which `ws` loads it: the editor gives each extension a copy of its own.
import http from 'http';

/**
 * The editor routes an extension's HTTP requests through its proxy support, which ignores a ready-made
 * connection and dials the host name, credential and all. It leaves alone a request that names a socket.
 */
export function keepLocalRequestsLocal(): void {
  const request = http.request;
  http.request = ((options: http.RequestOptions, ...rest: []) =>
    request(
      options.createConnection ? { ...options, socketPath: 'given' } : options,
      ...rest,
    )) as typeof request;
}
