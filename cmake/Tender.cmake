# Embeds the skeleton of the score's page.
include(${CMAKE_CURRENT_LIST_DIR}/Embed.cmake)
embed_files(embedded_score_page ${PROJECT_SOURCE_DIR}/src/tender page.html)
