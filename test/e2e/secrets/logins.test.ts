import { expect } from 'chai';
import { cliIn } from '../../support/cli.js';
import { secret } from '../../support/fixtures/accounts.js';
import { messageOf, scenario } from '../../support/scene.js';
import { startServer } from '../../support/servers/repository.js';

const packet = (line: string) => `${(line.length + 4).toString(16).padStart(4, '0')}${line}`;

describe("a source's credentials", () => {
  scenario('are masked where the server quotes them', async (scene) => {
    const server = await startServer(({ headers }, response) =>
      response
        .writeHead(200, { 'content-type': 'application/x-git-upload-pack-advertisement' })
        .end(packet(`ERR ${headers.authorization} has expired\n`)),
    );
    scene.onClose(() => server.close());
    await scene.create(secret('login', { bearerToken: 'tk-93kfQz71mB' }));
    await scene.release('web', { chart: { git: { url: `${server.url}/charts.git` }, secretRef: { name: 'login' } } });
    expect(messageOf(await scene.reason('web', 'SourceUnavailable'))).to.include('Bearer *** has expired');
    const { stdout, stderr } = await cliIn(scene).expecting(2, ['diff', 'web']);
    expect(stdout + stderr).to.include('Bearer *** has expired');
    expect(JSON.stringify([scene.logs, await scene.events('web')])).to.not.include('93kfQz71mB');
  });
});
