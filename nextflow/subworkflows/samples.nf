// From a sample sheet to one compact file for each sample, side by side.

include { METHLOOM_COUNT } from '../modules/methloom/count/main'
include { METHLOOM_IMPORT } from '../modules/methloom/import/main'
include { METHLOOM_SIMULATE_LINEAGE } from '../modules/methloom/simulate/lineage/main'
include { METHLOOM_STAGE_NEXTFLOW } from '../modules/methloom/stage/nextflow/main'
include { asFile ; existing ; filesOf ; gathered ; isOn ; readJson ; settingsOf } from './parameters'

// Gives a file the name that the staged sheet has for it.
process RENAME {
    tag "${meta.id}"
    label 'process_single'
    container "methloom:${workflow.manifest.version}"

    input:
    tuple val(meta), path(sample, stageAs: 'sample')

    output:
    tuple val(meta), path("${meta.id}")

    script:
    """
    cp sample '${meta.id}'
    """
}

def givenSheet() {
    params.samples ? existing(params.samples) : error('Give a sample sheet with --samples, or try -profile test.')
}

def treeAndIslands(simulated) {
    [tree: simulated.resolve('tree.nwk'), regions: simulated.resolve('islands.bed')]
}

workflow SAMPLES {
    take:
    command
    converter // 'import', 'count' or ''
    sheet
    settings

    main:
    METHLOOM_STAGE_NEXTFLOW(sheet.map { path -> [[id: 'staged'], command, converter, path, settings] })
    staged = METHLOOM_STAGE_NEXTFLOW.out.results.map { _meta, folder -> folder }
    plan = staged.map { folder -> readJson(folder.resolve('plan.json')) }
    listed = sheet
        .combine(plan)
        .flatMap { path, planned ->
            planned.files.collect { each ->
                [[id: each.id], existing(each.path.contains('://') ? each.path : path.resolveSibling(each.path)), each.format]
            }
        }

    if (converter == 'import') {
        inputs = listed.map { each -> each + filesOf('import', [:]) }
        converted = METHLOOM_IMPORT(inputs, asFile(settingsOf('import'))).results
    }
    else if (converter == 'count') {
        inputs = listed.map { meta, sample, _format -> [meta, sample] + filesOf('count', [:]) }
        converted = METHLOOM_COUNT(inputs, asFile(settingsOf('count'))).results
    }
    else {
        converted = RENAME(listed.map { meta, sample, _format -> [meta, sample] })
    }
    samples = staged.combine(gathered(converted)).map { folder, files -> [folder.resolve('samples.tsv'), files] }
    chains = plan.map { planned -> planned.chains }

    emit:
    samples
    chains
}

workflow LINEAGE_STUDY {
    take:
    command
    settings

    main:
    if (isOn('demo')) {
        METHLOOM_SIMULATE_LINEAGE([[id: 'demo'], 1, []], asFile([tips: 3, islands: 20, max_sites: 40]))
        simulated = METHLOOM_SIMULATE_LINEAGE.out.results.map { _meta, folder -> folder }
        sheet = simulated.map { folder -> folder.resolve('samples.csv') }
        made = simulated.map { folder -> treeAndIslands(folder) }
    }
    else {
        sheet = channel.value(givenSheet())
        made = channel.value([:])
    }
    further = made.map { files -> [filesOf(command, files)] }
    SAMPLES(command, isOn('skip_import') ? '' : 'import', sheet, settings)
    study = SAMPLES.out.samples.combine(further).map { staged, files, others -> [sheet: staged, files: files, further: others] }
    chains = SAMPLES.out.chains

    emit:
    study
    chains
}
