import { conformance, TRANSPORT_NAMES } from './support/conformance';

describe.each(['3.4.3', '3.4.13', '3.4.23', '3.5'])('on etcd %s', (version) => {
  describe.each(TRANSPORT_NAMES)('the %s transport', (transport) => conformance(transport, version));
});
