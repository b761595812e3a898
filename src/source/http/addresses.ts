import { lookup } from 'node:dns/promises';
import { BlockList, isIP } from 'node:net';

/** How a host's addresses are found and judged. */
export interface AddressBook {
  lookUp(host: string): Promise<string[]>;
  isPublic(address: string): boolean;
}

/** From IANA's registries of special-purpose addresses. */
const RESERVED_IPV4 = [
  ...['0.0.0.0/8', '127.0.0.0/8', '169.254.0.0/16'], // This host, loopback and link-local
  ...['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', '100.64.0.0/10'], // Private, and carrier-grade NAT
  ...['192.0.0.0/24', '192.88.99.0/24', '198.18.0.0/15'], // Protocols, relays and benchmarks
  ...['192.0.2.0/24', '198.51.100.0/24', '203.0.113.0/24'], // Documentation
  ...['224.0.0.0/4', '240.0.0.0/4'], // Multicast, and the class that some clusters give their pods
  '168.63.129.16/32', // Not IANA's: the host agent of an Azure machine
];
/** Protocols such as Teredo, documentation, and 6to4. */
const RESERVED_IPV6 = ['2001::/23', '2001:db8::/32', '3fff::/20', '2002::/16'];
/** IPv4-mapped and NAT64 addresses, which end in the IPv4 address that they stand for. */
const IPV4_PREFIXES = ['::ffff:', '64:ff9b::'];

function blockList(subnets: string[]): BlockList {
  const list = new BlockList();
  for (const [network = '', bits] of subnets.map((subnet) => subnet.split('/')))
    list.addSubnet(network, Number(bits), isIP(network) === 4 ? 'ipv4' : 'ipv6');
  return list;
}

function inIpv6(subnet: string): string[] {
  const [network, bits] = subnet.split('/');
  return IPV4_PREFIXES.map((prefix) => `${prefix}${network}/${96 + Number(bits)}`);
}

const RESERVED = blockList([...RESERVED_IPV4, ...RESERVED_IPV4.flatMap(inIpv6), ...RESERVED_IPV6]);
/** Loopback, link-local, unique local and multicast addresses all lie outside these. */
const GLOBAL_IPV6 = blockList(['2000::/3', ...inIpv6('0.0.0.0/0')]);

/** Whether an address belongs to the internet. Text that is no IP address in its usual form does not. */
export function isPublicAddress(address: string): boolean {
  const version = isIP(address);
  if (version === 4) return !RESERVED.check(address, 'ipv4');
  return version === 6 && GLOBAL_IPV6.check(address, 'ipv6') && !RESERVED.check(address, 'ipv6');
}

/** The system's resolver also reads numbers such as `2130706433` and `0x7f.1` as the addresses that they are. */
const SYSTEM_ADDRESSES: AddressBook = {
  lookUp: async (host) => (await lookup(host, { all: true })).map(({ address }) => address),
  isPublic: isPublicAddress,
};

/** A host had to be public and is not. It says no more, since even the address is the operator's own business. */
export class NotPublic extends Error {}

/** The addresses of a URL's host, if all are public. Connect to one of them: the next lookup may answer otherwise. */
export async function publicAddressesOf({ hostname }: URL, book = SYSTEM_ADDRESSES): Promise<[string, ...string[]]> {
  const [first, ...others] = await book.lookUp(hostname.replace(/^\[|\]$/g, ''));
  if (first === undefined || ![first, ...others].every(book.isPublic)) throw new NotPublic();
  return [first, ...others];
}

/** An address as a URL writes it. */
export function asHost(address: string): string {
  return isIP(address) === 6 ? `[${address}]` : address;
}
