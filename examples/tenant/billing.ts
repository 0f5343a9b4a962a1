import { flag, KeelsonError, token } from 'keelson';

/** Accounts outside the cluster. Each call can be repeated, since a run can. */
export interface Billing {
  open(id: string, signal: AbortSignal): Promise<void>;
  close(id: string, signal: AbortSignal): Promise<void>;
}

function billingAt(url: string): Billing {
  const call =
    (method: string) =>
    async (id: string, signal: AbortSignal): Promise<void> => {
      const reply = await fetch(`${url.replace(/\/$/, '')}/accounts/${id}`, { method, signal });
      await reply.body?.cancel();
      if (reply.ok || (method === 'DELETE' && reply.status === 404)) return;
      throw new KeelsonError(`Billing answered ${method} with ${reply.status}. Check --billing-url.`);
    };
  return { open: call('PUT'), close: call('DELETE') };
}

export const billing = token('billing', {
  inject: { url: flag('--billing-url <url>', 'where accounts are kept', String, 'http://127.0.0.1:9000/') },
  create: ({ url }) => billingAt(url),
});
