import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

/** Runs a loopback server around each test of a file. A test sets `answer`, and reads `requests`. */
export function useHttpServer() {
  const state = { url: '', requests: [], answer: undefined };
  let server;
  beforeEach(async () => {
    state.requests = [];
    state.answer = (_request, response) => response.end();
    server = createServer(async (incoming, response) => {
      const { method, url, headers } = incoming;
      const request = { method, url, headers, body: await text(incoming) };
      state.requests.push(request);
      state.answer(request, response);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    state.url = `http://127.0.0.1:${server.address().port}`;
  });
  afterEach(async () => {
    server.closeAllConnections();
    await new Promise((resolve) => server.close(resolve));
  });
  return state;
}
