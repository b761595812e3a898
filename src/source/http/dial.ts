import { once } from 'node:events';
import { connect, isIP, type Socket } from 'node:net';
import { type ProxyServer, TunnelRefused, tunnel } from '../../kube/tunnel.js';
import { asHost } from './addresses.js';

/** Where to connect. No name is left in it for anyone to look up again. */
export interface Destination {
  addresses: readonly string[];
  port: number;
  proxy?: ProxyServer | undefined;
}

async function direct({ addresses, port }: Destination, signal: AbortSignal): Promise<Socket> {
  const all = addresses.map((address) => ({ address, family: isIP(address) }));
  // Node tries several addresses side by side only for a name, so it is given one that stands for these.
  const socket = connect({
    host: 'source.invalid',
    port,
    autoSelectFamily: true,
    lookup: (_name, _options, found) => process.nextTick(found, null, all),
  });
  try {
    await once(socket, 'connect', { signal });
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/** A connection to one of the addresses. A proxy is asked for the address too, and for plain HTTP as well. */
export async function dial(destination: Destination, signal: AbortSignal): Promise<Socket> {
  const { addresses, port, proxy } = destination;
  if (!proxy) return direct(destination, signal);
  let refusal: unknown;
  for (const address of addresses) {
    try {
      return await tunnel(proxy, new URL(`http://${asHost(address)}:${port}`), signal);
    } catch (error) {
      if (!(error instanceof TunnelRefused)) throw error;
      refusal ??= error;
    }
  }
  throw refusal;
}
