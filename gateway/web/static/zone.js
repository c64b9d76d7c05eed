// Tells the server this browser's time zone. Without script, times are in UTC and say so.
{
  const cookie = `memories_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}`;
  const isTold = () => document.cookie.split("; ").includes(cookie);
  const { zone, method } = document.currentScript.dataset;
  if (!isTold()) {
    document.cookie = `${cookie}; path=/; max-age=31536000; samesite=lax`;
    // A relative time has its exact one in a title, which can wait for the next page.
    const showsAnotherZone = cookie !== `memories_zone=${zone}` && document.querySelector("time:not([title])");
    // Reloading the answer to a form would send the form again.
    if (showsAnotherZone && method === "GET" && isTold()) location.reload();
  }
}
