import { conformance, TRANSPORT_NAMES } from './support/conformance';

describe.each(TRANSPORT_NAMES)('the %s transport on real etcd', (transport) => conformance(transport));
