import { HistoryChanged } from '../../src/helm/records/store.js';
import type { Connection } from './cluster.js';

/** Stands in for both `Revisions` and its `RecordStore`. As there, every write is conditional on the record as known. */
export class Records {
  readonly store = this;
  history = [];

  constructor(
    private readonly connection: Connection,
    readonly release: string,
  ) {}

  async refresh() {
    this.history = await this.connection.call(() => this.connection.cluster.historyOf(this.release));
  }

  async summary(_client, { content }) {
    return { digest: content };
  }

  known() {}

  forgetAllBut() {}

  create(revision: number, status: string, content: string, marks) {
    const uid = this.connection.cluster.nextVersion();
    const own = { ...marks, revision: String(revision) };
    return this.#write({ release: this.release, revision, uid, status, content, marks: own });
  }

  mark(_client, record, marks) {
    return this.#write({ ...record, marks: { ...record.marks, ...marks } });
  }

  setStatus(_client, record, status: string) {
    return this.#write({ ...record, status });
  }

  async #write(record) {
    const { cluster } = this.connection;
    const saved = await this.connection.call(() => {
      const stored = cluster.historyOf(this.release).find(({ revision }) => revision === record.revision);
      if (stored?.resourceVersion !== record.resourceVersion) throw new HistoryChanged();
      return cluster.saveRecord(record);
    });
    const others = this.history.filter(({ revision }) => revision !== saved.revision);
    this.history = [...others, saved].sort((a, b) => a.revision - b.revision);
    return saved;
  }
}
