import { once } from 'node:events';
import { createServer as http2Server } from 'node:http2';
import { createServer } from 'node:net';
import { buffer } from 'node:stream/consumers';

export async function listen(server, port = 0, host = '127.0.0.1') {
  await once(server.listen(port, host), 'listening');
  return server.address().port;
}

export async function freePort() {
  const server = createServer();
  const port = await listen(server);
  await once(server.close(), 'close');
  return port;
}

export function grpcReply(stream, code, message = '', body = Buffer.alloc(5)) {
  stream.respond({ ':status': 200, 'content-type': 'application/grpc' }, { waitForTrailers: true });
  stream.on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': code, 'grpc-message': message }));
  stream.end(code === 0 ? body : undefined);
}

/** A cleartext gRPC server, for the replies that a real etcd cannot be made to give at will. */
export async function grpcServer(answer?, moreHosts = []) {
  const calls = [];
  const sessions = [];
  const servers = [];
  let port = 0;
  for (const host of ['127.0.0.1', ...moreHosts]) {
    const server = http2Server();
    server.on('session', (session) => sessions.push(session));
    server.on('stream', async (stream, headers) => {
      stream.on('error', () => undefined);
      const method = headers[':path'].split('/').at(-1);
      calls.push({ method, request: await buffer(stream.iterator({ destroyOnReturn: false })) });
      if (answer) answer(stream, method);
      else grpcReply(stream, 0);
    });
    port = await listen(server, port, host);
    servers.push(server);
  }
  return {
    calls,
    clusters: [{ name: 'main', scheme: 'http', port }],
    close() {
      servers.forEach((server) => server.close());
      sessions.forEach((session) => session.destroy());
    },
  };
}
