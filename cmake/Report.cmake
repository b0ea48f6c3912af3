# Embeds the skeleton of the report's page.
include(${CMAKE_CURRENT_LIST_DIR}/Embed.cmake)
embed_files(embedded_page ${PROJECT_SOURCE_DIR}/src/report page.html)
