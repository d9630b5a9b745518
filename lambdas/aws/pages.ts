const MAX_PAGES = 1000;

/** Every page of a listing. A short or empty page is not the last; only a missing token is. */
export async function allPages<Page extends { NextToken?: string }>(
  fetchPage: (token: string | undefined) => Promise<Page>,
): Promise<Page[]> {
  const pages: Page[] = [];
  while (pages.length < MAX_PAGES) {
    const page = await fetchPage(pages.at(-1)?.NextToken);
    pages.push(page);
    if (!page.NextToken) return pages;
  }
  throw new Error(`AWS still had more to list after ${MAX_PAGES} pages`);
}
