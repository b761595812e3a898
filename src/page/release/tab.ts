import type { Named, ReleaseItem } from '../../cli/ui/protocol.js';

export interface TabProps {
  named: Named;
  item: ReleaseItem;
  /** It changes whenever the release's records do. */
  records: string;
}
