import type { z } from 'zod';
import { CLOCK_SKEW_SECONDS } from '../core/command';
import type { Config } from '../config';
import type { ApiState, ClusterReport, NoAnswer, NodeAddress, NodeReport, Probe } from '../core/observation';
import { expiryOf } from './certificate';
import type { Frame } from './frame';
import { alarmsReply, membersReply, statusReply } from './messages';
import { decodeReply } from './protobuf';

/** curl's exit codes for "could not connect" and "timed out". */
const UNREACHABLE = ['7', '28'];

export interface Look {
  config: Config;
  peers: string[];
  sentAt: number;
  receivedAt: number;
}

export function readReport(frame: Frame, node: NodeAddress, look: Look): NodeReport {
  const { instanceId } = node;
  const problem = frame.coded('result')?.text ?? clockProblem(frame, look);
  if (problem !== undefined) return { answered: false, instanceId, detail: problem };

  const peers = look.peers.filter((peer) => peer !== node.address);
  const endpointAddresses = [...new Set(frame.all('endpoint'))];
  const expiries = frame.all('certificate').flatMap((text) => expiryOf(Buffer.from(text, 'base64')) ?? []);
  const installedVersion = /^v?(\d+\.\d+\.\d+)/.exec(frame.last('installed') ?? '')?.[1];
  const flags = frame.all('flag');
  // A duration such as 0s or 0m0s is as good as none.
  const missing = flags.flatMap((line) => /^(\S+) =[^1-9]*$/.exec(line)?.[1] ?? []);
  return {
    answered: true,
    instanceId,
    clusters: Object.fromEntries(
      look.config.clusters.map(({ name }) => [name, readCluster(frame, name, peers)]),
    ),
    api: look.config.apiServer.kind === 'none' ? 'none' : apiState(frame.last('api')),
    ...(endpointAddresses.length > 0 && { endpointAddresses }),
    ...(flags.length > 0 && { missingShutdownFlags: missing }),
    ...(installedVersion && { installedVersion }),
    ...(frame.all('missing').length > 0 && { fittingPresets: frame.all('fits') }),
    ...(expiries.length > 0 && { certificateExpiresAt: Math.min(...expiries) }),
  };
}

/** Only the server's own word or its closed port shows that it is not ready. A 502 would be a proxy's. */
function apiState(answer = ''): ApiState {
  if (answer === '200') return 'ready';
  return ['refused', '500', '503'].includes(answer) ? 'not-ready' : 'unknown';
}

/** A node judges by its own clock whether a change is late, so one with a wrong clock cannot be relied on. */
function clockProblem(frame: Frame, { sentAt, receivedAt }: Look): string | undefined {
  const seconds = Number(frame.last('time'));
  if (!Number.isFinite(seconds)) return 'the report is incomplete';
  const off = Math.max(sentAt / 1000 - (seconds + 1), seconds - receivedAt / 1000);
  return off > CLOCK_SKEW_SECONDS
    ? `the node's clock is at least ${Math.floor(off)} s off, and ${CLOCK_SKEW_SECONDS} s are allowed; fix its time synchronisation`
    : undefined;
}

const noAnswer = (why: NoAnswer['why'], detail: string): NoAnswer => ({ reached: false, why, detail });

function readCluster(frame: Frame, cluster: string, peers: string[]): ClusterReport {
  if (frame.last('absent', cluster) !== undefined) {
    return { local: noAnswer('absent', `this node does not run the cluster ${cluster}`), peers: {} };
  }
  const missing = frame.last('missing', cluster);
  if (missing !== undefined) return { local: noAnswer('missing-file', missing), peers: {} };
  return {
    local: readProbe(frame, cluster, 'local'),
    peers: Object.fromEntries(peers.map((peer) => [peer, readProbe(frame, cluster, peer)])),
  };
}

function readProbe(frame: Frame, cluster: string, target: string): Probe {
  const call = (method: string) => frame.coded('call', cluster, target, method);
  const reply = <T>(method: 'status' | 'members' | 'alarms', schema: z.ZodType<T>): T | undefined => {
    const answer = call(method);
    try {
      return answer?.code === '0' ? schema.parse(decodeReply(method, answer.text)) : undefined;
    } catch {
      return undefined;
    }
  };

  const status = reply('status', statusReply);
  if (status) {
    const members = reply('members', membersReply);
    const alarms = reply('alarms', alarmsReply);
    const read = call('read')?.code === '0';
    return { reached: true, status, read, ...(members && { members }), ...(alarms && { alarms }) };
  }

  const refused = call('status');
  if (refused?.code === '0') return noAnswer('error', 'the status reply does not decode');
  if (refused?.code === 'none') return noAnswer('error', `not a gRPC reply: ${refused.text}`);
  if (refused) return noAnswer('error', refused.text);
  const curl = frame.coded('curl', cluster, target);
  if (!curl) return noAnswer('error', 'the node did not probe it; the document may be out of date');
  // Whatever answered one of the calls is not down.
  const silent = UNREACHABLE.includes(curl.code) && frame.all('call', cluster, target).length === 0;
  return noAnswer(silent ? 'unreachable' : 'error', curl.text || `curl exited with ${curl.code}`);
}
