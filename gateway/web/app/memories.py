from gateway.web.app.context import Context, Reply
from gateway.web.app.section import Section, reads

section = Section("Memories", "/app/", "memories", reads)


@section.get("/app")
async def browse(ctx: Context) -> Reply:
    return ctx.page("layout")
