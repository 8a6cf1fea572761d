// The only way out of a sandbox that has a list of domains. The socket is in the sandbox's network, and is served from here.
import { lookup } from "node:dns";
import { createServer, request } from "node:http";
import { BlockList, connect, type LookupFunction, type Server, type Socket } from "node:net";
import { pipeline } from "node:stream";
import { type AllowedHost, parseHost } from "./options.ts";

const MAX_CONNECTIONS = 256;

/** This machine, and the link-local addresses where clouds keep their metadata service. */
const LOCAL = new BlockList();
for (const [address, bits] of Object.entries({ "127.0.0.0": 8, "0.0.0.0": 8, "169.254.0.0": 16 }))
  LOCAL.addSubnet(address, bits);
for (const [address, bits] of Object.entries({ "::": 127, "fe80::": 10, "fd00:ec2::": 32 }))
  LOCAL.addSubnet(address, bits, "ipv6");

/** Serves HTTP and CONNECT on `listener`. Returns a function that ends it all. */
export function serveProxy(listener: Server, domains: string[], onRefused: (host: string) => void): () => void {
  const allowed = domains.map(parseHost);
  const targetOf = (address: string, defaultPort: number): { host: string; port: number; url: URL } | string => {
    if (!address.startsWith("http://") || !URL.canParse(address)) return "This is the sandbox's proxy.\n";
    const url = new URL(address);
    const port = Number(url.port || defaultPort);
    if (isAllowed(allowed, url.hostname, port)) return { host: url.hostname.replace(/^\[|\]$/g, ""), port, url };
    onRefused(`${url.hostname}:${port}`);
    return `The sandbox does not allow ${url.hostname}:${port}.\n`;
  };

  const server = createServer((incoming, response) => {
    const target = targetOf(incoming.url ?? "", 80);
    if (typeof target === "string") return void response.writeHead(403).end(target);
    const { host, port, url } = target;
    const { "proxy-connection": _kept, "proxy-authorization": _login, ...given } = incoming.headers;
    const message = { method: incoming.method, path: url.pathname + url.search, headers: { ...given, host: url.host } };
    const outgoing = request({ host, port, lookup: lookUpRemote, agent: false, ...message }, (answer) => {
      // Node reads status codes that it refuses to write.
      response.writeHead(Math.max(answer.statusCode ?? 0, 100), answer.headers);
      pipeline(answer, response, () => {});
    });
    outgoing.on("error", ({ message }) =>
      response.headersSent ? response.destroy() : response.writeHead(502).end(`${message}\n`),
    );
    response.on("close", () => outgoing.destroy());
    incoming.pipe(outgoing);
  });

  server.on("connect", (incoming, client, head) => {
    client.on("error", () => {});
    const target = targetOf(`http://${incoming.url}`, 80);
    if (typeof target === "string") return void client.end(`HTTP/1.1 403 Forbidden\r\n\r\n${target}`);
    const remote = connect({ host: target.host, port: target.port, lookup: lookUpRemote, allowHalfOpen: true });
    const refuse = ({ message }: Error): void => void client.end(`HTTP/1.1 502 Bad Gateway\r\n\r\n${message}\n`);
    client.on("close", () => remote.destroy());
    remote.unref().once("error", refuse);
    remote.once("connect", () => {
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      remote.off("error", refuse).write(head);
      pipeline(client, remote, client, () => {});
    });
  });

  const clients = new Set<Socket>();
  listener.maxConnections = MAX_CONNECTIONS;
  listener.unref().on("error", () => {});
  listener.on("connection", (client) => {
    clients.add(client.unref().on("close", () => clients.delete(client)));
    server.emit("connection", client);
  });
  return () => {
    listener.close();
    for (const client of clients) client.destroy();
  };
}

function isAllowed(allowed: AllowedHost[], hostname: string, port: number): boolean {
  const host = hostname.replace(/\.$/, "");
  return allowed.some(
    ({ name, port: only = port }) => only === port && (name.startsWith(".") ? host.endsWith(name) : host === name),
  );
}

/** Whoever owns an allowed name decides where it leads, and must not lead it to this machine. An address is not looked up. */
const lookUpRemote: LookupFunction = (host, options, done) => {
  lookup(host, { ...options, all: true }, (error, found = []) => {
    const addresses = found.filter(
      ({ address, family }) => /(^|\.)localhost$/.test(host) || !LOCAL.check(address, family === 6 ? "ipv6" : "ipv4"),
    );
    const [first] = addresses;
    if (!first) done(error ?? new Error(`${host} leads to a local address, which the sandbox refuses.`), []);
    else if (options.all) done(null, addresses);
    else done(null, first.address, first.family);
  });
};
