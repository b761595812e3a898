import { isUtf8 } from 'node:buffer';
import { decodeText } from '../../api/text.js';

const HELM_READ_BUFFER = 4096;

/**
 * A chart's values.yaml in a form that Helm 3 and 4 read alike. Helm 4 cuts it into lines as bytes, so it refuses most
 * UTF-16, and drops a last line that has no newline and fills its read buffer exactly.
 */
export function readableDefaults(data: Buffer): Buffer {
  const text = isUtf8(data) ? undefined : decodeText(data);
  // Damaged text is for helm to refuse.
  const bytes = text === undefined || text.includes('\ufffd') ? data : Buffer.from(text);
  const lastLine = bytes.length - bytes.lastIndexOf('\n') - 1;
  return lastLine > 0 && lastLine % HELM_READ_BUFFER === 0 ? Buffer.concat([bytes, Buffer.from('\n')]) : bytes;
}
