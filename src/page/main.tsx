import './styles/base.css';
import './styles/shell.css';
import './styles/parts.css';
import './styles/screens.css';
import { QueryClient, QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { HashRouter, Navigate, Route, Routes } from 'react-router';
import { Approvals } from './approvals/approvals.js';
import { Dependencies } from './dependencies/dependencies.js';
import { Fleet } from './fleets/fleet.js';
import { Fleets } from './fleets/fleets.js';
import { Release } from './release/release.js';
import { Releases } from './releases/releases.js';
import { Shell } from './shell/shell.js';

// An answer is never shown again from a cache, and loopback works while the browser is offline.
const queries = new QueryClient({
  defaultOptions: {
    queries: { gcTime: 0, retry: false, refetchOnWindowFocus: false, networkMode: 'always' },
    mutations: { networkMode: 'always' },
  },
});

createRoot(document.getElementById('root') as HTMLElement).render(
  <QueryClientProvider client={queries}>
    <HashRouter>
      <Routes>
        <Route element={<Shell />}>
          <Route path="releases" element={<Releases />} />
          <Route path="releases/:namespace/:name/:tab?" element={<Release />} />
          <Route path="approvals/:kind?/:namespace?/:name?" element={<Approvals />} />
          <Route path="fleets" element={<Fleets />} />
          <Route path="fleets/:namespace/:name" element={<Fleet />} />
          <Route path="dependencies" element={<Dependencies />} />
          <Route path="*" element={<Navigate to="/releases" replace />} />
        </Route>
      </Routes>
    </HashRouter>
  </QueryClientProvider>,
);
